# docker compose -f compose.yaml -f deploy/compose.gpu.yaml up
services:
  worker:
    build:
      args: { DEVICE: cuda }
    environment:
      MONITOR_DEVICE: cuda
      MONITOR_THREADS: "4"
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]
