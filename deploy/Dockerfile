# Build from the project's root:
#   docker build -f deploy/Dockerfile --target serving -t theramark-serving:0.1.0 .
#   docker build -f deploy/Dockerfile --target worker  -t theramark-worker:0.1.0 .
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_PYTHON=/opt/theramark/bin/python UV_CONSTRAINT=/source/requirements.lock
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --quiet --no-cache-dir uv \
    && python3 -m venv --without-pip /opt/theramark
WORKDIR /source
COPY pyproject.toml requirements.lock README.md ./
RUN /opt/uv/bin/uv pip install --quiet -r pyproject.toml --extra s3
COPY shared shared
COPY services services
RUN /opt/uv/bin/uv pip install --quiet --no-deps .

FROM build AS build-worker
RUN /opt/uv/bin/uv pip install --quiet -r pyproject.toml --extra network --extra cluster

FROM ${BASE} AS runtime
# Even with usage statistics off, Ray asks cloud metadata addresses about the machine unless its home folder
# holds a cluster configuration.
RUN useradd --uid 10001 --create-home theramark \
    && echo '{}' > /home/theramark/ray_bootstrap_config.yaml \
    && install -d -o theramark -g theramark /var/lib/theramark /var/cache/numba \
    && ln -s /opt/theramark/bin/theramark /opt/theramark/bin/ray /usr/local/bin/
# Numba's cache holds code for one kind of processor. Naming the kind keeps the cache valid on every node.
# On Arm, build with CPU=generic.
ARG CPU=x86-64-v3
ENV HOME=/home/theramark \
    THERAMARK_HOME=/var/lib/theramark \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/var/cache/numba \
    NUMBA_CPU_NAME=${CPU} \
    NUMBA_CPU_FEATURES="" \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled:// \
    RAY_ENABLE_UV_RUN_RUNTIME_ENV=0 \
    AWS_EC2_METADATA_DISABLED=true
COPY deploy/warm.py /opt/warm.py
USER 10001:10001
WORKDIR /home/theramark
CMD ["theramark", "--help"]

# Ray's head and workers, and the services that train.
FROM runtime AS worker
COPY --from=build-worker /opt/theramark /opt/theramark
RUN /opt/theramark/bin/python /opt/warm.py

# Prediction, Encoding, Statistics and batch scoring. It has no TensorFlow.
FROM runtime AS serving
COPY --from=build /opt/theramark /opt/theramark
COPY --from=worker --chown=10001:10001 /var/cache/numba /var/cache/numba
# matplotlib's list of fonts.
COPY --from=worker --chown=10001:10001 /home/theramark/.cache /home/theramark/.cache
