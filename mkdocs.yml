# `make docs` builds the manual into site/ with Zensical, which reads this file.
site_name: asset-clusters
site_description: Which assets belong together, and how many groups are there?
exclude_docs: |
  *.py
  __pycache__/

nav:
  - index.md
  - Jobs:
      - classify.md
      - portfolio.md
      - backtests.md
      - features.md
      - daily.md
      - extending.md
  - Guides:
      - terms.md
      - files.md
      - command.md
      - pictures.md
      - analysis.md
      - listings.md
      - tracking.md
      - risk.md
      - embedding.md
      - saving.md
      - config.md
  - Methods:
      - method.md
      - choosing.md
      - dependence.md
      - algorithms.md
      - trials.md
  - Measurements and limits:
      - accuracy.md
      - benchmarks.md
      - limits.md
      - differences.md
      - architecture.md
  - Reference:
      - reference/index.md
      - reference/clusters.md
      - reference/data.md
      - reference/analysis.md
      - reference/portfolios.md
      - reference/tracking.md
      - reference/plot.md
      - reference/saving.md
      - reference/dependence.md
      - reference/algorithms.md
      - reference/counts.md
      - reference/trees.md
      - reference/extending.md

theme:
  font: false # The reader's own fonts, so that a page asks no other server for anything.
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - search.highlight
    - toc.follow

markdown_extensions:
  - admonition
  - tables
  - toc: { permalink: true }
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/griffe_extensions.py]
            docstring_options: { returns_multiple_items: false, returns_named_value: false }
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: [to_frame]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_labels: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true
