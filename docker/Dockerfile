# From the repository's root: docker build -f docker/Dockerfile -t meanwhile .
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/meanwhile \
    && /opt/meanwhile/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home meanwhile \
    && install --directory --owner meanwhile --mode 700 /data
COPY --from=build /opt/meanwhile /opt/meanwhile
ENV PATH=/opt/meanwhile/bin:$PATH MEANWHILE_HOME=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=30s CMD ["meanwhile", "health", "web"]
ENTRYPOINT ["meanwhile"]
CMD ["serve", "--host", "0.0.0.0"]
