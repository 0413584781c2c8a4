# Builds what the tests can only read: the Nix outputs, the image and the installed crate.
name: Packages

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  nix:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: cachix/install-nix-action@v31
      - run: nix flake check
      - run: nix run . -- check
      - run: nix build .#image
      - run: nix develop --command cargo --version

  image:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - name: Run the demo until it has a diagnosis
        env:
          COMPOSE_FILE: deploy/demo/compose.yaml
        run: |
          docker compose up --detach
          for _ in $(seq 60); do
            docker compose logs ishu | grep /pay && exit
            sleep 5
          done
          docker compose logs
          exit 1

  crate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - run: rustup default 1.100
      - run: tests/packaging
