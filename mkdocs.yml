# The manual as a site, with the API reference from the docstrings: `make docs`.
site_name: railzoo
site_dir: build/site
use_directory_urls: false # so that it can be read from the disk
strict: true
theme:
  name: readthedocs
  highlightjs: false # it would come from the web
hooks: [scripts/api_reference.py]
validation:
  links:
    not_found: info # pages link to the source too; tests/test_docs.py checks every link
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            allow_inspection: false # read the source, and import nothing
            heading_level: 3
            merge_init_into_class: true
            show_if_no_docstring: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
