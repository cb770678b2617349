# For a Mac outside the cluster: it takes the files from to_mac.tar as given, and runs only CoreML.
allowed-rules: [compress_coreml, predict_coreml, from_mac]
cores: all
