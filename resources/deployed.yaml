# The `deployed` scale, as data: published models under real compression recipes.
# docs/study.md says where to get the files.
# The ranker may be tuned on the `development` families alone.

test_sets:
  cifar10: {reader: images, files: [cifar10.npz], rows: 5000}
  mnist: {reader: images, files: [mnist_test.npz]}
  photos:
    reader: photos
    files: [photos1000.zip, imagenet_labels.txt]
    shifts: {blur: 1.0}
    shifted_rows: 500
  sst2: {reader: sentiments, files: [sst2_dev.csv], shifts: {typos: 0.3}}
  keywords: {reader: images, files: [keywords1000.npz], shifts: {noise: 2.0}}
  arc: {reader: questions, files: [llm_arc.npz]}

# A recipe is a published `file`, a `tool` applied to the original, or another family's model.
# A subject is a recipe on the test set as it is, or under one of the shifts in `shifted`.
families:
  mlperf_resnet:
    role: development
    test_set: cifar10
    pixels: 0-255
    original: {file: pretrainedResnet.tflite}
    recipes:
      static_int8: {file: pretrainedResnet_quant.tflite}
      dynamic_int8: {tool: tflite, source: pretrainedResnet.h5}
      pruned20: {tool: tflite, source: pretrainedResnet.h5, pruned: 0.2}
      pruned30: {tool: tflite, source: pretrainedResnet.h5, pruned: 0.3}
  mobilenet_v2:
    role: development
    test_set: photos
    judges: [resnet18/original, resnet50/original]
    recipes:
      static_int8: {file: mobilenet_v2_1.0_224_quant.tflite, shifted: [blur], mirrored: true}
  resnet18:
    role: development
    test_set: photos
    pixels: imagenet
    judges: [mobilenet_v2/static_int8, resnet50/original]
    original: {hub: microsoft/resnet-18@65a5785d9156231087c481e0c7dd33a5ff6f7e3e}
    recipes:
      static_int8: {tool: static_int8, shifted: [blur], mirrored: true}
      int4_weights: {tool: int4_weights}
      pruned40: {tool: static_int8, pruned: 0.4}
  llama3.2-3b:
    role: development
    test_set: arc
    judges: [qwen2.5-0.5b/original, qwen2.5-1.5b/original, qwen2.5-3b/original]
    original: {saved: bf16}
    recipes: &mlx
      int8: {saved: affine_b8_g64}
      int5: {saved: affine_b5_g64}
      int4: {saved: affine_b4_g64}
      mxfp4: {saved: mxfp4_b4_g32}
      mixed3to6: {saved: mixed_3_6}
  qwen2.5-0.5b:
    role: development
    test_set: arc
    judges: [llama3.2-3b/original, qwen2.5-1.5b/original, qwen2.5-3b/original]
    original: {saved: bf16}
    recipes: *mlx

  mnist:
    role: report
    test_set: mnist
    pixels: 0-255
    original: {file: mnist-12.onnx}
    recipes:
      static_int8: {file: mnist-12-int8.onnx}
      dynamic_int8: {tool: dynamic_int8}
  resnet50:
    role: report
    test_set: photos
    pixels: imagenet
    judges: [mobilenet_v2/static_int8, resnet18/original]
    original: {hub: microsoft/resnet-50@34c2154c194f829b11125337b98c8f5f9965ff19}
    recipes:
      static_int8: {tool: static_int8, shifted: [blur], mirrored: true}
      pruned40: {tool: static_int8, pruned: 0.4}
  vit:
    role: report
    test_set: photos
    pixels: -1..1
    judges: [mobilenet_v2/static_int8, resnet18/original]
    original: {hub: google/vit-base-patch16-224@3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3}
    recipes:
      dynamic_int8: {tool: dynamic_int8}
      smaller: {model: resnet50/static_int8}
  distilbert:
    role: report
    test_set: sst2
    original:
      hub: &distilbert distilbert/distilbert-base-uncased-finetuned-sst-2-english@714eb0fa89d2f80546fda750413ed43d93601a13
    recipes:
      dynamic_int8: {tool: dynamic_int8, shifted: [typos]}
      int4_weights: {tool: int4_blocks}
      pruned50: {tool: dynamic_int8, pruned: 0.5}
  keyword_spotter:
    role: report
    test_set: keywords
    original: {file: kws_ref_model_float32.tflite}
    recipes:
      static_int8: {file: kws_ref_model.tflite, shifted: [noise]}
  qwen2.5-1.5b:
    role: report
    test_set: arc
    judges: [llama3.2-3b/original, qwen2.5-0.5b/original, qwen2.5-3b/original]
    original: {saved: bf16}
    recipes: *mlx
  qwen2.5-3b:
    role: report
    test_set: arc
    judges: [llama3.2-3b/original, qwen2.5-0.5b/original, qwen2.5-1.5b/original]
    original: {saved: bf16}
    recipes: *mlx

# Each is a script, scripts/deployed_NAME.py, which gets these published files and settings.
side_studies:
  gates:
    files: [llm_arc.npz]
    settings: {development: [llama3.2-3b, qwen2.5-0.5b]}
    tables: [gates]
  explanations:
    files:
      [cifar10.npz, mnist_test.npz, twitter_train_data.csv, twitter_valid_data.csv, sst2_dev.csv,
       mnist-12.onnx, pretrainedResnet.h5]
    settings: {hub: *distilbert}
    tables: [explanations_slices, explanations_layers, explanations_advice]
  # Each of its `models` is a job. The search may be tuned on the `development` ones alone. Every
  # tool is given the first `seen` inputs, and the truth comes from the rest.
  compress:
    files:
      [cifar10.npz, mnist_test.npz, photos1000.zip, imagenet_labels.txt, sst2_dev.csv,
       mnist-12.onnx, pretrainedResnet.tflite, pretrainedResnet.h5]
    settings: {max_drop: 0.02}
    tables: [compress_models, compress_mending]
    models:
      mlperf_resnet_tflite: &mlperf
        {role: development, format: tflite, file: pretrainedResnet.tflite, pixels: 0-255,
         reader: images, data: [cifar10.npz], seen: 2000}
      mlperf_resnet_coreml: {<<: *mlperf, format: mlmodel, file: pretrainedResnet.h5}
      mobilenet_v3_onnx: &mobilenet
        {role: development, format: onnx, pixels: imagenet,
         hub: timm/mobilenetv3_small_100.lamb_in1k@76b303ec28c466e9df37f4745dfb7aef20ab87ae,
         reader: photos, data: [photos1000.zip, imagenet_labels.txt], seen: 700}
      mobilenet_v3_tflite: {<<: *mobilenet, format: tflite}
      distilbert_onnx:
        {role: development, format: onnx, hub: *distilbert, reader: sentiments,
         data: [sst2_dev.csv], seen: 600}
      mnist_onnx:
        {role: report, format: onnx, file: mnist-12.onnx, pixels: 0-255, reader: images,
         data: [mnist_test.npz], seen: 2000}
      efficientnet_b0_onnx: &efficientnet
        <<: *mobilenet
        role: report
        hub: timm/efficientnet_b0.ra_in1k@1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a
      efficientnet_b0_tflite: {<<: *efficientnet, format: tflite}
      mobilenet_v2_onnx:
        {<<: *efficientnet, hub: timm/mobilenetv2_100.ra_in1k@5afa12513b048c79b9147a5d210e9bdc50035481}
      resnet18_onnx:
        {<<: *efficientnet, hub: microsoft/resnet-18@65a5785d9156231087c481e0c7dd33a5ff6f7e3e}
      vit_tiny_onnx: &vit
        <<: *efficientnet
        hub: timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k@7d3afdd0cf93ad84d986eb2d6bcc5812ebd0b106
        pixels: -1..1
      vit_tiny_tflite: {<<: *vit, format: tflite}

label_counts: [0, 20, 100, 500, 1000]  # each where it leaves at least half of the rows to rank
