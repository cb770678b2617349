# The whole study, as data. docs/study.md says how to run it.
# The top level is the paper's scale; the chosen entry of `scales`, at the end, is laid over it.
# Mappings merge key by key, and lists are replaced. study/plan/config.py has the types.

scale: quick  # an entry of `scales`, which may be your own; also the folder under results/
# Patterns such as "fashion-*", or the kinds natural, noise, attack, ladder and own.
subjects: null  # a list, or one text with commas; null: default_subjects
default_subjects: ["*"]
# Each seed derives from this and the name of what it seeds, so a new subject changes no other.
seed: 0
training_repeats: 1  # how often each network is trained; the paper has 10
# `runs` are patterns for rankers, importance, label_curves and fresh_labels.
later_seeds: {subjects: ["*"], runs: ["*"]}  # what runs on each training seed after the first
notes: []  # sentences that the report shows

parts: null  # for the target `next`: how many missing parts, or patterns such as "lenet5-*"; null: one
merged_dir: null  # where `merge` writes, with the parts in its parts/; null: results/SCALE/merged
part_minutes: {}  # a missing part's CPU minutes, for the first seed and for a later one

data_dir: null  # searched first, with its direct subfolders; then download_dir
download: true  # whether to fetch a dataset that is not found
download_dir: data
use_sample: false  # prefer the Fashion-MNIST sample in resources/sample/
rows: null  # at most this many rows of each dataset; null: all
accept_subsets: false  # allow a copy with fewer than its dataset's full_rows
bundle: null  # start from this bundle.zip, and train nothing
mac_results: null  # take CoreML's results from this from_mac.tar

#   role: whether our ranker was developed on it (development) or not (held_out).
#   surrogate: the network on which its attacks are made; the default is its first.
#   downloads: each file's url and checksum, and optionally `mirrors`, a list that is tried first.
# The image datasets' checksums are published ones. News's are of a third party's copy.
datasets:
  cifar10:
    title: CIFAR10
    inputs: images
    full_rows: 60000
    role: development
    surrogate: alexnet
    downloads:
      cifar-10-binary.tar.gz:
        url: https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz
        checksum: md5:c32a1d4ab5d03f1284b67883e8d87530
  cifar100:
    title: CIFAR100
    inputs: images
    full_rows: 60000
    role: held_out
    surrogate: resnet152
    downloads:
      cifar-100-binary.tar.gz:
        url: https://www.cs.toronto.edu/~kriz/cifar-100-binary.tar.gz
        checksum: md5:03b5dce01913d631647c71ecec9e9cb8
  fashion:
    title: Fashion
    inputs: images
    full_rows: 70000
    role: development
    surrogate: lenet1
    shareable: true  # Its licence lets a committed part show some of its images.
    downloads:
      train-images-idx3-ubyte.gz:
        url: http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/train-images-idx3-ubyte.gz
        checksum: md5:8d4fb7e6c68d591d4c3dfef9ec88bf0d
      train-labels-idx1-ubyte.gz:
        url: http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/train-labels-idx1-ubyte.gz
        checksum: md5:25c81989df183df01b3e8a0aad5dffbe
      t10k-images-idx3-ubyte.gz:
        url: http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/t10k-images-idx3-ubyte.gz
        checksum: md5:bef4ecab320f06d8554ea6380940ec79
      t10k-labels-idx1-ubyte.gz:
        url: http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/t10k-labels-idx1-ubyte.gz
        checksum: md5:bb300cfdad3c16e7a12a480ee83cd310
  plant:
    title: Plant
    inputs: images
    full_rows: 52803
    role: held_out
    note: >-
      One leaf can appear in several photos, so a random split leaks. The copy
      plantvillage34.npz lacks peach, soybean and squash, and its grape images have black
      backgrounds.
    downloads:
      Plant_leaf_diseases_dataset_without_augmentation.zip:
        url: https://data.mendeley.com/public-files/datasets/tywbtsjrjv/files/d5652a28-c1d8-4b76-97f3-72fb80f94efc/file_downloaded
        checksum: sha256:ac3432453984d02a86197987e775a5429d0d59e7cc7c35bcf5a8f50349b90ff0
  news:
    title: News
    inputs: texts
    full_rows: 21107
    role: development
    note: >-
      675 tweets of the official validation file also occur in the training file, once links
      and case are ignored.
    downloads:
      topic_train.csv:
        url: https://huggingface.co/datasets/zeroshot/twitter-financial-news-topic/resolve/main/topic_train.csv
        checksum: cells:1a18a744c3798bed28fc776b32d4fe1343e98b54dd75f7e853635b48004a3ee5
      topic_valid.csv:
        url: https://huggingface.co/datasets/zeroshot/twitter-financial-news-topic/resolve/main/topic_valid.csv
        checksum: cells:5b24967b62abacdce23befb2d7dbba2612143c28acd5534670b4a08ab5880428

tokens: {vocabulary: 10000, length: 100}  # for the recurrent networks

# For networks that set none of these. The optimizer is sgd, without momentum, or adam.
training: {batch_size: 64, optimizer: sgd, learning_rate: 0.01}
#   options: the architecture's keywords, such as width, dropout, batch_norm, blocks and pretrained.
#   formats: of tflite and coreml; the default is both.
#   decay: lowers the learning rate in a straight line, to zero at the end of `epochs`.
#   validation_share: keeps the last training rows from the network, but not from the rankers.
#   accuracy_band: a network outside it, on those rows or else on 2,048 training rows, fails its
#     job.
#   stop_at_accuracy: ends training at that accuracy on the same rows. Such a network is a rung of
#     Table 8's ladder, unless it has `ladder: false`.
#   gradients: torch trains and attacks a twin of an image network in torch, which is faster on a
#     CPU.
networks:
  alexnet: {dataset: cifar10, architecture: alexnet, epochs: 35}
  vgg16: {dataset: cifar10, architecture: vgg16, epochs: 20, options: {batch_norm: true}}
  densenet201: {dataset: cifar100, architecture: densenet201, epochs: 12}
  resnet152: {dataset: cifar100, architecture: resnet152, epochs: 1, options: {pretrained: imagenet}}
  lenet1: {dataset: fashion, architecture: lenet1, epochs: 3}
  lenet5: {dataset: fashion, architecture: lenet5, epochs: 3}
  nin: {dataset: plant, architecture: nin, epochs: 7}
  vgg19: {dataset: plant, architecture: vgg19, epochs: 20, options: {batch_norm: true}}
  gru: {dataset: news, architecture: gru, epochs: 4, batch_size: 128, optimizer: adam, learning_rate: 0.001}
  lstm: {dataset: news, architecture: lstm, epochs: 4, batch_size: 128, optimizer: adam, learning_rate: 0.001}
  # Table 8: one training run, stopped at five accuracies on its training rows.
  ladder50: &ladder
    {dataset: fashion, architecture: lenet5, epochs: 40, optimizer: adam, learning_rate: 0.001,
     formats: [tflite], stop_at_accuracy: 0.5}
  ladder60: {<<: *ladder, stop_at_accuracy: 0.6}
  ladder70: {<<: *ladder, stop_at_accuracy: 0.7}
  ladder80: {<<: *ladder, stop_at_accuracy: 0.8}
  ladder90: {<<: *ladder, stop_at_accuracy: 0.9}

# dynamic_range has 8-bit weights in tensors of 1,024 values or more. full_integer also has 8-bit
# activations, calibrated on 500 training rows.
tflite_mode: dynamic_range
coreml_runtime: auto  # apple, portable, or auto: Apple's on macOS

perturbed_share: 0.3  # of a dataset's rows, which a noise or an attack replaces
# These meet every noise and attack. The paper does not name its nine: see docs/methods.md.
perturbed_models:
  - alexnet-coreml
  - alexnet-tflite
  - vgg16-coreml
  - vgg16-tflite
  - lenet1-coreml
  - lenet1-tflite
  - lenet5-coreml
  - lenet5-tflite
  - resnet152-coreml

# A function is one of study/noises.py or study/attacks.py, or file.py:function.
noises:
  CSR: {function: shift_channels, settings: {limit: 80}}
  FSN: {function: standardise}
  HS: {function: shift_height, settings: {limit: 0.2}}
  HF: {function: flip_horizontally}
  VF: {function: flip_vertically}
  RO: {function: rotate, settings: {degrees: 45}}
  SR: {function: shear, settings: {radians: 0.5}}
  WS: {function: shift_width, settings: {limit: 0.2}}
  ZCA: {function: whiten, settings: {epsilon: 0.01}}
  ZOO: {function: zoom, settings: {least: 0.5, most: 1.0}}
  CON: {function: scale_contrast, settings: {factor: 1.5}}
  GAS: {function: add_gaussian, settings: {variance: 0.001}}
  SP: {function: salt_and_pepper, settings: {share_each: 0.01}}
  BRI: {function: scale_brightness, settings: {least: 0.2, most: 3.0}}

attacks:
  BIM: {function: bim, settings: {epsilon: 0.05, step: 0.01, iterations: 10}}
  FGM: {function: fgm, settings: {epsilon: 0.05}}
  Patch: {function: patch, settings: {scale: 0.3, training_rows: 2048, epochs: 5}}
  PGD: {function: pgd, settings: {epsilon: 0.05, step: 0.01, iterations: 10}}

embeddings:  # named pairs of encoders, which a ranker names as its `embedding`
  paper: {images: resnet50, texts: bert}
  ours: {images: dinov2, texts: minilm}

# The closed-form rankers. They share one job, since starting one costs more than they do.
baselines: [random, deepgini, vanillasm, pcs, entropy, margin, lc]

#   function: a module of faultfirst/rankers/, or file.py:function; the default is the entry's name.
#   like: an entry without `like`, which gives every key that this one does not set, but `title`.
#   title: its name in tables.
#   settings: the function's keywords.
#   uses: what it gets besides the compressed model's outputs: labels, original, deviation.
#   embedding: an entry of `embeddings`.
#   subjects: patterns or kinds; [] turns it off.
#   questions: the targets rq1 to rq6 that need it; the default is all.
#   ranker_training: clean keeps noise and attacks out of the rows that it learns from.
#   fresh_labels: on natural subjects, it also learns from half of the ranked rows.
#   conda: its own environment; the default is envs/analysis.yaml.
rankers:
  ats: {title: ATS}
  ats_by_length: {like: ats, title: ATS by length, subjects: natural, questions: [], settings: {rest: length}}
  pricod:
    title: PriCod
    uses: [labels, original, deviation]
    embedding: paper
    fresh_labels: true
    settings: {trees: 100, learning_rate: 0.1, min_leaf: 20, max_bin: 255}
  pricod_add: {like: pricod, title: PriCod add, subjects: natural, questions: [rq4], settings: {fusion: add}}
  pricod_multiply: {like: pricod, title: PriCod multiply, subjects: natural, questions: [rq4], settings: {fusion: multiply}}
  pricod_cross: {like: pricod, title: PriCod cross, subjects: natural, questions: [rq4], settings: {fusion: cross}}
  pricod_no_embedding: {like: pricod, title: PriCod w/o EB, subjects: natural, questions: [rq5], embedding: null, settings: {features: [deviation]}}
  pricod_no_deviation: {like: pricod, title: PriCod w/o DF, subjects: natural, questions: [rq5], uses: [labels], settings: {features: [embedding]}}
  pricod_no_original: {like: pricod, title: q and embedding, subjects: natural, questions: [rq5], uses: [labels], settings: {features: [compressed, embedding]}}
  pricod_released_rel: {like: pricod, title: PriCod with the released REL, subjects: natural, questions: [rq5], settings: {rel: cross_entropy}}
  pricod_u: {like: pricod, title: PriCod_u, subjects: natural, questions: [rq6], settings: {features: [deviation, embedding, uncertainty]}}
  pricod_clean: {like: pricod, title: PriCod trained on clean rows, subjects: fashion-lenet5-tflite-*, questions: [rq2], ranker_training: clean}
  pricod_our_embedding: {like: pricod, title: PriCod with our embedding, subjects: natural, questions: [], embedding: ours}
  logistic: {title: Logistic, uses: [labels], fresh_labels: true}
  panel: {title: Panel, uses: [labels, original], embedding: ours, fresh_labels: true}
  panel_clean: {like: panel, title: Panel trained on clean rows, subjects: fashion-lenet5-tflite-*, questions: [rq2], ranker_training: clean}
  second_opinion: {title: Second opinion, uses: [labels, original], embedding: ours, fresh_labels: true}
  second_opinion_clean: {like: second_opinion, title: Second opinion trained on clean rows, subjects: [], questions: [rq2], ranker_training: clean}
  nns: {title: NNS, embedding: ours, subjects: natural, questions: []}
  datis: {title: DATIS, uses: [labels], embedding: ours, subjects: natural, questions: [], fresh_labels: true}
  probe: {title: Probe, uses: [labels], embedding: ours, subjects: natural, questions: [], fresh_labels: true}

latex_rankers: null  # those of a wide LaTeX table; null: DeepGini, ATS, PriCod, logistic, ours, yours

# These rankers also run on natural subjects with each count of labels, in seeded draws.
label_curves:
  rankers: [pricod, pricod_our_embedding, datis, probe, logistic, panel, second_opinion]
  counts: [0, 50, 200, 1000, 5000]
  draws: 3

# Table 18: XGBoost on an embedding reduced by PCA. `embedding: null` leaves the table out.
importance: {embedding: paper, max_bin: 256, components: {images: 300, texts: 100}}

own_subjects: {}  # your own pairs of models: see docs/extending.md
deployed: null  # a file like resources/deployed.yaml, whose subjects take the others' place

coverage:
  seeds: 10  # repeats of the experiment on two moons
  alphas: [0.8, 0.98]  # with radii and beta, the paper's grid
  radii: [0.05, 0.15, 0.25]
  beta: 0.04
  budget: 100  # points a class for our filling
  rounds: 20  # at most, in any loop that adds points
  # The paper's generator: where it seeks holes, and the fall in mean persistence that stops it.
  paper: {radius: 0.15, points_a_hole: 10, mean_falls_by: 0.1}
  # For the natural subjects:
  subject_alphas: [0.8, 0.5]
  embedding: ours  # null keeps the analysis to the two moons
  ranker: panel  # to compare the holes with
  share: 0.05  # of the ranked rows may be chosen by holes

# By rule, from measured runs with room to spare; benchmarks/run_cost.py measures yours. `score`,
# `tables` and `prefetch` stand for all rules of their kind. Memory and time double and then triple
# with each retry, and a profile's set-threads and set-resources outrank these. On a cluster, small
# jobs of one rule are submitted together, unless --keep-going is given.
resources:
  default: {threads: 1, mem_mb: 1000, minutes: 10, gpus: 0}
  prepare_dataset: {mem_mb: 4000, minutes: 20}
  train: {threads: 2, mem_mb: 6000, minutes: 1440, gpus: 1}
  compress_tflite: {mem_mb: 8000, minutes: 30}
  compress_coreml: {mem_mb: 8000, minutes: 30}
  add_noise: {mem_mb: 4000}
  attack: {threads: 2, mem_mb: 8000, minutes: 720, gpus: 1}
  predict_original: {mem_mb: 4000, minutes: 240}
  predict_tflite: {mem_mb: 2000, minutes: 60}
  predict_coreml: {mem_mb: 2000, minutes: 60}
  embed: {mem_mb: 3000, minutes: 90, gpus: 1}
  own_subject: {mem_mb: 4000, minutes: 240}
  rank: {mem_mb: 6000, minutes: 30}
  rank_with_few_labels: {mem_mb: 3000, minutes: 20}
  feature_importance: {mem_mb: 3000, minutes: 20}
  coverage_subject: {mem_mb: 3000, minutes: 30}
  score: {mem_mb: 2000}
  prefetch: {mem_mb: 3000, minutes: 60}

scales:
  deployed:
    deployed: resources/deployed.yaml
    resources:
      deployed_model: {mem_mb: 4000}
      deployed_predict: {mem_mb: 3000, minutes: 30}
      deployed_views: {mem_mb: 5000, minutes: 30}
      deployed_rank: {mem_mb: 2000, minutes: 20}
      deployed_gates: {minutes: 30}
      deployed_explanations: {mem_mb: 4000, minutes: 60}
      deployed_compress_model: {mem_mb: 6000, minutes: 60}
  paper:
    networks:
      gru: {epochs: 7}
    rankers: &ours_unperturbed
      panel: {subjects: [natural, ladder, own]}
      panel_clean: {subjects: []}
      second_opinion: {subjects: [natural, ladder, own]}
  full_data:
    merged_dir: results/reference/full_data
    part_minutes:
      {moons: [1], alexnet: [89, 12], vgg16: [94, 14], lenet1: [84, 11], lenet5: [91, 11],
       resnet152: [105, 19], densenet201: [49, 23], nin: [14, 3], vgg19: [17, 5], gru: [58, 22],
       lstm: [31, 21], ladder: [22]}
    notes:
      - AlexNet, VGG and NIN have a quarter of their width.
      - ResNet152 is half of a pretrained ResNet-18, and DenseNet201 a pretrained one cut to 18 dense layers.
      - Those six train briefly with Adam. Each of the ten networks keeps 5% of its training rows aside to check its accuracy.
      - The iterative attacks take 5 steps, not 10.
    training_repeats: 3
    later_seeds: {subjects: [natural], runs: [ats, pricod, logistic, panel]}
    networks:
      lenet1: &checked {validation_share: 0.05, accuracy_band: [0.65, 0.82]}
      lenet5: *checked
      gru: {<<: *checked, epochs: 7}
      lstm: *checked
      alexnet: &narrow
        {<<: *checked, gradients: torch, epochs: 6, optimizer: adam, learning_rate: 0.001, decay: true,
         options: {width: 0.25, dropout: 0.2}}
      vgg16: {<<: *narrow, epochs: 5}
      vgg19: &stopped {<<: *narrow, epochs: 40, decay: false, stop_at_accuracy: 0.75, ladder: false}
      nin: {<<: *stopped, learning_rate: 0.003}
      resnet152: &pruned
        {<<: *narrow, architecture: pruned_resnet18, epochs: 2, accuracy_band: [0.6, 0.82],
         options: {blocks: [1, 1, 1, 1], pretrained: microsoft/resnet-18@65a5785d9156231087c481e0c7dd33a5ff6f7e3e}}
      densenet201:
        {<<: *pruned, architecture: pruned_densenet201, epochs: 4, learning_rate: 0.0015,
         options: {blocks: [2, 4, 8, 4], pretrained: timm/densenet201.tv_in1k@8d2e0f14ef7363343a1a15d6535db01e161ab3a9}}
    attacks:
      BIM: {settings: {step: 0.02, iterations: 5}}
      PGD: {settings: {step: 0.02, iterations: 5}}
    rankers:
      <<: *ours_unperturbed
      second_opinion: {subjects: []}
    label_curves: {rankers: [pricod, datis, probe, logistic, panel], counts: [0, 50, 200, 1000]}
    coverage: {subject_alphas: [0.8]}
    resources:
      train: {threads: 1, mem_mb: 4000, minutes: 240, gpus: 0}
      attack: {threads: 1, minutes: 120, gpus: 0}
      embed: {gpus: 0}
  reduced:
    rows: 7200
    notes:
      - The large networks are much narrower than their names, ResNet and DenseNet also shallower.
      - All networks are trained briefly with Adam, and the iterative attacks take 5 steps, not 10.
      - LightGBM and XGBoost bin each feature into 31 values, not 255.
    training: {optimizer: adam, learning_rate: 0.001}
    networks:
      alexnet: {epochs: 6, options: {width: 0.125, dropout: 0.2}}
      vgg16: {epochs: 4, options: {width: 0.125, dropout: 0.0}}
      densenet201: {epochs: 6, learning_rate: 0.003, options: {width: 0.375, blocks: [2, 3, 4]}}
      resnet152: {epochs: 6, learning_rate: 0.002, options: {width: 0.25, blocks: [1, 2, 1], pretrained: null}}
      lenet1: {learning_rate: 0.003}
      nin: {epochs: 3, batch_size: 32, learning_rate: 0.005, options: {width: 0.125, dropout: 0.0}}
      vgg19: {epochs: 4, options: {width: 0.125, dropout: 0.0}}
      gru: {learning_rate: 0.003}
      lstm: {learning_rate: 0.003}
    attacks:
      BIM: {settings: {step: 0.02, iterations: 5}}
      Patch: {settings: {training_rows: 1024, epochs: 4}}
      PGD: {settings: {step: 0.02, iterations: 5}}
    rankers:
      pricod: {settings: {max_bin: 31}}
    label_curves: {counts: [0, 50, 200, 1000]}  # all is 5,040
    importance: {max_bin: 31}
    resources: &small_jobs
      prepare_dataset: {mem_mb: 2000, minutes: 10}
      train: {threads: 1, mem_mb: 2000, minutes: 20, gpus: 0}
      compress_tflite: {mem_mb: 2000, minutes: 10}
      compress_coreml: {mem_mb: 2000, minutes: 10}
      add_noise: {mem_mb: 1500}
      attack: {threads: 1, mem_mb: 2500, minutes: 10, gpus: 0}
      predict_original: {mem_mb: 2000, minutes: 10}
      predict_tflite: {mem_mb: 1000, minutes: 5}
      predict_coreml: {mem_mb: 1000, minutes: 5}
      embed: {mem_mb: 2000, minutes: 40, gpus: 0}
      rank: {mem_mb: 1500, minutes: 5}
      rank_with_few_labels: {mem_mb: 1000, minutes: 5}
      feature_importance: {mem_mb: 1000, minutes: 5}
      coverage_subject: {mem_mb: 1000, minutes: 5}
      score: {mem_mb: 1000}
  quick:
    part_minutes: {moons: [1], lenet1: [4, 4], lenet5: [5, 5]}
    use_sample: true
    rows: 4000
    default_subjects:
      - fashion-lenet[15]-*-natural
      - fashion-lenet5-tflite-RO
      - fashion-lenet5-tflite-FGM
    notes:
      - The networks are trained with Adam, since there are few rows.
      - LightGBM and XGBoost bin each feature into 31 values, not 255.
    training: {optimizer: adam, learning_rate: 0.001}
    networks:
      lenet1: {learning_rate: 0.003}
    rankers:
      pricod: {settings: {max_bin: 31}}
    importance: {max_bin: 31}
    coverage: {seeds: 2, subject_alphas: [0.8]}
    resources: *small_jobs
