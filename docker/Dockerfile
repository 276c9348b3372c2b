# Built from the repository's root. The target `landloop` runs the backend and the workers.
# It needs no system package: the wheels bring FFmpeg and the image decoders.
FROM python:3.13-slim AS landloop

COPY pyproject.toml README.md /src/
COPY model /src/model
COPY backend /src/backend
RUN pip install --no-cache-dir "/src[sleap]" \
    && useradd --create-home --uid 1000 landloop \
    && install -d -o landloop -m 700 /workspace /workspace/store /store /label-studio /cache /weights

# /cache holds the pretrained weights, and Numba's compiled kernels, since site-packages is not this user's.
ENV XDG_CACHE_HOME=/cache NUMBA_CACHE_DIR=/cache/kernels PYTHONUNBUFFERED=1
USER landloop
WORKDIR /home/landloop
CMD ["landloop", "--help"]

FROM landloop AS studio

USER root
RUN pip install --no-cache-dir "/src[studio]"
USER landloop
