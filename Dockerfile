FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/scorewatch \
    && /opt/scorewatch/bin/pip install --no-cache-dir -c /source/constraints.txt /source

FROM python:3.11-slim
COPY --from=build /opt/scorewatch /opt/scorewatch
ENV PATH=/opt/scorewatch/bin:$PATH
RUN useradd --uid 10001 --create-home scorewatch && install -d -o scorewatch /data
USER scorewatch
WORKDIR /data
EXPOSE 8000
CMD ["scorewatch", "serve", "--host", "0.0.0.0"]
