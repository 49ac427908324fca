# The quick checks of .ci/run. They use the tools of the active environment, so that their versions are those of the
# dev extra and mypy sees the dependencies. To set them up: pip install -e ".[dev]" && pre-commit install
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types_or: [python, markdown]
        require_serial: true
      # These two read the whole package, as a change to one module can break another.
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        files: ^(tachphys/|pyproject\.toml$)
        pass_filenames: false
      - id: lint-imports
        name: lint-imports
        entry: lint-imports
        language: system
        files: ^(tachphys/|pyproject\.toml$)
        pass_filenames: false
