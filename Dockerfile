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

USER salesledger
WORKDIR /data
ENV SALESLEDGER_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["salesledger"]
CMD ["serve", "--host", "0.0.0.0"]
