"""The pathways behind a signature, found through a gene network."""

from theramark.biology.pathways.analysis import pathways
from theramark.biology.pathways.edges import Network, read_network
from theramark.biology.pathways.inputs import read_inputs
from theramark.biology.pathways.settings import GeneList, PathwaySettings

__all__ = ["GeneList", "Network", "PathwaySettings", "pathways", "read_inputs", "read_network"]
