# The bundled `demo` checkpoint: a small model that learns to drive in the simulator on two cores.
notice: >-
  This model knows only the simulator. On real cameras its plans mean nothing.
model:
  image_size: [196, 112]
  vit_width: 96
  vit_depth: 3
  vit_heads: 3
  registers: 8
  decoder_width: 64
  decoder_depth: 2
  hidden_width: 128
backbone: full

data:
  simulator:
    first_seed: 10000
    episodes: 310
    relabel:
      - {step: 3500, episodes: 100, driver: careless}
      - {step: 4500, episodes: 60}
      - {step: 5600, episodes: 50}
validation:
  simulator: {first_seed: 1000, episodes: 16}

steps: 7000
batch: 32
optimiser: soap
rate: 4.0e-3
weight_decay: 0.05
warm_up: 0.0115
cool_down: 0.6
grid_mask: 0.0
dropout: false
aids:
  units: true
  ladder: 1.0
  hints: 1.0
  patch_shares: [0.0, 0.0, 0.0, 0.6, 1.0, 0.8, 0.4, 0.3]  # the fifth row holds all beyond 16 m
  scored: 14
  decoys: 8
save_every: 50
validate_every: 1000
