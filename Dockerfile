# Starts one of the three servers: env, green or purple. See docs/reference/servers.md.
FROM python:3.11-slim

# AgentBeats checks an agent's health with curl.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 comity

WORKDIR /opt/comity
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY src src
RUN pip install --no-cache-dir --constraint requirements.lock '.[openenv,a2a]'
COPY docker-entrypoint.sh ./

USER 1000
WORKDIR /home/comity
ARG SERVER=env
ENV COMITY_SERVER=${SERVER} PYTHONUNBUFFERED=1
EXPOSE 7860 9009 9019
ENTRYPOINT ["sh", "/opt/comity/docker-entrypoint.sh"]
