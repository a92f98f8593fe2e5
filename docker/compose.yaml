# docker compose -f docker/compose.yaml up cpu     (or: up cuda)
name: faceturn

x-faceturn: &faceturn
  ports: ["127.0.0.1:8000:8000"]
  environment: [FACETURN_API_KEYS]
  read_only: true
  tmpfs: ["/tmp:size=64m,mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 90s
  restart: unless-stopped

services:
  cpu:
    <<: *faceturn
    image: faceturn:0.1.0
    build: {context: .., dockerfile: docker/Dockerfile, target: cpu}
    mem_limit: 2g

  cuda:
    <<: *faceturn
    profiles: [cuda]
    image: faceturn:0.1.0-cuda
    build: {context: .., dockerfile: docker/Dockerfile, target: cuda}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
