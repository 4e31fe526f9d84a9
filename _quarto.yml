project:
  type: book
  output-dir: _site
  pre-render: python -m subtype_shift.site.checks before
  post-render: python -m subtype_shift.site.checks after

book:
  title: subtype-shift
  subtitle: The executable edition of “Subtype Robustness Is Not Just Accuracy”
  author: The subtype-shift contributors
  output-file: subtype-shift
  downloads: [pdf]
  page-navigation: true
  sidebar: {collapse-level: 1} # so that all five parts are in view
  chapters:
    - index.qmd
    - part: The reproduction
      chapters:
        - site/introduction.qmd
        - notebooks/splits.ipynb
        - notebooks/training.ipynb
        - notebooks/rq1_calibration.ipynb
        - notebooks/rq2_corruption.ipynb
        - notebooks/rq3a_recalibration.ipynb
        - notebooks/rq3b_detection.ipynb
        - notebooks/diversity.ipynb
        - notebooks/controls.ipynb
        - notebooks/scorecard.ipynb
    - part: Beyond the paper
      chapters:
        - notebooks/why.ipynb
        - notebooks/second_look.ipynb
        - notebooks/intervals.ipynb
        - notebooks/conformal.ipynb
        - notebooks/forecast.ipynb
        - notebooks/remedies.ipynb
        - notebooks/monitor.ipynb
        - notebooks/foundation_models.ipynb
        - notebooks/text_and_tables.ipynb
        - site/discussion.qmd
    - part: Use it
      chapters:
        - docs/usage.md
        - docs/audit.md
        - docs/tables.md
        - docs/folds.md
        - docs/calibrators.md
        - docs/monitor.md
        - docs/datasets.md
        - docs/extending.md
        - notebooks/examples/follow_up.ipynb
        - docs/examples.md
        - docs/scale.md
    - part: Learn
      chapters:
        - notebooks/learn/1_calibration.ipynb
        - notebooks/learn/2_conformal.ipynb
        - notebooks/learn/3_overconfidence.ipynb
        - notebooks/learn/4_audit.ipynb
        - notebooks/learn/5_monitor.ipynb
        - notebooks/explorer.ipynb
        - docs/teaching.md
    - part: Reference
      chapters:
        - docs/glossary.md
        - site/map.qmd
        - docs/parameters.md
        - docs/api.md
        - docs/methods.md
        - docs/corruptions.md
        - docs/formats.md
        - docs/performance.md
        - docs/contributing.md
        - site/references.qmd

# What `subtype-shift reproduce` puts in the PDF after the first page.
in-print: [The reproduction, Beyond the paper, docs/glossary.md, site/references.qmd]

bibliography: site/references.bib
lang: en-GB
number-sections: false # the numbers on a page are the paper's
notebook-links: false
notebook-view: false
filters: [site/filters.lua]

# Nothing here may need the network: no web fonts, and MathML in place of MathJax.
format:
  html:
    theme: [default, site/theme.scss]
    html-math-method: mathml
    code-fold: true
    code-summary: Show the code
    code-overflow: wrap
    grid: {sidebar-width: 250px, body-width: 820px, margin-width: 200px}
    toc-depth: 2
    include-after-body: site/page.html
  typst:
    citeproc: true
    syntax-highlighting: idiomatic
    template-partials: [site/typst-show.typ]
