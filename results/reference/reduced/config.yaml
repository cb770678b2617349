# What the committed run laid over the project's config.yaml.
scale: reduced
rankers:
  second_opinion: {subjects: [natural, ladder]}
  second_opinion_clean: {subjects: []}
