# Slurm. The account, partitions and scratch folder come from ../site.yaml.
__use_yte__: true
__definitions__:
  - import re, sys
executor: slurm
slurm-init-seconds-before-status-checks: 5
jobs: 200
cores: 4  # the most that one job, or one group of small jobs, is given
local-cores: 2
retries: 2
latency-wait: 60
# A group waits for all of its members' inputs, so one failure would hold back other subjects.
?if not any(re.fullmatch("-[a-z]*k[a-z]*|--keep-going", word) for word in sys.argv):
  groups:
    {add_noise: noise, predict_original: keras, predict_tflite: tflite, predict_coreml: coreml,
     deviation: deviation, rank_baselines: baselines, rank: rank}
  group-components: {noise: 8, keras: 8, tflite: 8, coreml: 8, deviation: 32, baselines: 32, rank: 12}
