# A student of the full-size model that is 25 times cheaper: drivor train distill_small ...
start: navsim_v1
student: {image_size: [476, 280], vit_depth: 6}
backbone: full
data:
  bags:
    paths: []
    settings: ""  # the node's parameter file, if the topics or the calibration need one
    hold_out: 0.2
keep_best: true
validation_samples: 300
epochs: 20
batch: 16
device_batch: 16
rate: 2.0e-4
save_every: 100
