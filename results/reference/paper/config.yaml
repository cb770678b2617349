# Fashion-MNIST's 76 subjects.
scale: paper
subjects: [fashion-lenet*]
rankers:
  pricod_clean: {subjects: []}
