"""Training: losses, LoRA, augmentation and the loop."""
