# From the repository's root:
#   docker build -f docker/Dockerfile --target cpu -t faceturn:0.1.0 .
#   docker build -f docker/Dockerfile --target cuda -t faceturn:0.1.0-cuda .

FROM python:3.14-slim-trixie AS base
ENV PATH=/opt/faceturn/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/numba \
    PYTHONUNBUFFERED=1

FROM base AS build-cpu
WORKDIR /source
COPY . .
# hadolint ignore=DL3013
RUN python -m venv /opt/faceturn && pip install --no-cache-dir ".[mp4]"

# CUDA and cuDNN come as wheels, so the host supplies only its driver.
FROM build-cpu AS build-cuda
# hadolint ignore=DL3013
RUN pip install --no-cache-dir ".[gpu]"

FROM base AS runtime
RUN useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin faceturn
COPY --chmod=755 docker/entrypoint.sh /usr/local/bin/entrypoint
ENV FACETURN_HOST=0.0.0.0 \
    FACETURN_PORT=8000
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=90s CMD ["python", "-c", \
    "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['FACETURN_PORT'])); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["entrypoint"]
CMD ["serve"]

FROM runtime AS cuda
COPY --from=build-cuda /opt/faceturn /opt/faceturn
RUN NUMBA_CACHE_DIR=/opt/numba faceturn check --device cpu
ENV FACETURN_DEVICE=cuda \
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001

FROM runtime AS cpu
COPY --from=build-cpu /opt/faceturn /opt/faceturn
RUN NUMBA_CACHE_DIR=/opt/numba faceturn check --device cpu
ENV FACETURN_DEVICE=cpu
USER 10001
