"""Why a predictor works: its pathways (`biology.pathways`) and the tumours' immune context (`biology.immune`)."""
