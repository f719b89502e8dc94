# A student of the full-size model that is 6 times cheaper: drivor train distill --bag BAG --out DIR
start: navsim_v1
student: {image_size: [616, 364]}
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
device_batch: 4
rate: 2.0e-4
save_every: 100
