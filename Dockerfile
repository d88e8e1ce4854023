FROM python:3.11-slim

WORKDIR /src
COPY requirements.txt ./
RUN pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml README.md ./
COPY app app
COPY workers workers
RUN pip install --no-cache-dir --no-deps . \
    && useradd --uid 10001 salesledger \
    && install -d -m 700 -o salesledger /data

# By number, so that an orchestrator can tell that it is not root.
USER 10001
WORKDIR /data
ENV SALESLEDGER_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
# The image has no curl, and urllib would send this through any proxy that the environment names.
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["salesledger"]
CMD ["serve", "--host", "0.0.0.0"]
