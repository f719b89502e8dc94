# The paper's NAVSIM-v2 model. Whatever is left out has the paper's value.
data:
  navsim: {metric_cache: $NAVSIM_EXP_ROOT/navtrain_cache, logs: [train]}
validation:
  navsim: {metric_cache: $NAVSIM_EXP_ROOT/navtrain_cache, logs: [val]}
epochs: 10
