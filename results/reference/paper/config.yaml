# The 80 subjects whose datasets are whole here.
scale: paper
subjects: [fashion-lenet*, news-*]
rankers:
  pricod_clean: {subjects: []}
