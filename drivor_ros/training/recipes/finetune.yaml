# Adapts a released checkpoint to your own drives: drivor train finetune --bag BAG --out DIR
start: navsim_v1
scorer: frozen  # a bag has no map, and so nothing to teach it
data:
  bags:
    paths: []
    settings: ""  # the node's parameter file, if the topics or the calibration need one
    hold_out: 0.2
keep_best: true
validation_samples: 300
epochs: 3
batch: 16
device_batch: 2
rate: 1.0e-4
long_target: null  # as the checkpoint was trained
save_every: 100
