# Adapts a released checkpoint to your own drives: drivor train finetune --bag BAG --out DIR
start: navsim_v1
data:
  bags:
    paths: []
    settings: ""  # the node's parameter file, if the topics or the calibration need one
epochs: 3
batch: 16
device_batch: 2
rate: 1.0e-4
long_target: true  # as the checkpoint was trained
save_every: 100
validate_every: 200
