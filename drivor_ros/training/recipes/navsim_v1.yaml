# The paper's NAVSIM-v1 model. Whatever is left out has the paper's value.
data:
  navsim: {metric_cache: $NAVSIM_EXP_ROOT/navtrain_cache, logs: [train, val]}
epochs: 25
long_target: true
