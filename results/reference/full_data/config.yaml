# The part of full_data that has been run. Without this file, the scale runs all 182 subjects.
scale: full_data
subjects: news-*-natural
notes:
  - PriCod's BERT did its matrix products in bfloat16.
embeddings:
  paper: {texts: bert_bfloat16}
label_curves: {rankers: []}
coverage: {embedding: null}
importance: {embedding: null}
rankers:
  ats_by_length: {subjects: []}
  pricod_add: {subjects: []}
  pricod_multiply: {subjects: []}
  pricod_cross: {subjects: []}
  pricod_no_embedding: {subjects: []}
  pricod_no_deviation: {subjects: []}
  pricod_no_original: {subjects: []}
  pricod_released_rel: {subjects: []}
  pricod_u: {subjects: []}
  pricod_our_embedding: {subjects: []}
  nns: {subjects: []}
