site_name: ctm_plugin
strict: true
use_directory_urls: false
hooks: [docs/command_reference.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            # LdaModel documents the constructor that it inherits from gensim.
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
exclude_docs: "*.py*"
theme: {name: readthedocs, highlightjs: false}
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
nav:
  - index.md
  - Guides: [topics.md, recommending.md, logs.md, lists.md, evaluation.md, spacy.md, context.md, networks.md, explorer.md, figures.md, scale.md]
  - Reference: [files.md, commands.md, api.md, benchmarks.md, datasets.md, changelog.md]
  - architecture.md
