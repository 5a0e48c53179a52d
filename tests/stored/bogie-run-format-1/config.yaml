# lightning.pytorch==2.6.6
seed_everything: 0
trainer:
  accelerator: auto
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: null
  logger: false
  callbacks: null
  fast_dev_run: false
  max_epochs: 2
  min_epochs: null
  max_steps: -1
  min_steps: null
  max_time: null
  limit_train_batches: 30
  limit_val_batches: null
  limit_test_batches: null
  limit_predict_batches: null
  overfit_batches: 0.0
  val_check_interval: null
  check_val_every_n_epoch: 1
  num_sanity_val_steps: 0
  log_every_n_steps: null
  enable_checkpointing: false
  enable_progress_bar: false
  enable_model_summary: false
  accumulate_grad_batches: 1
  gradient_clip_val: null
  gradient_clip_algorithm: null
  deterministic: null
  benchmark: null
  inference_mode: true
  use_distributed_sampler: false
  profiler: null
  detect_anomaly: false
  barebones: false
  plugins: null
  sync_batchnorm: false
  reload_dataloaders_every_n_epochs: 0
  default_root_dir: null
  enable_autolog_hparams: true
  model_registry: null
model:
  class_path: railzoo.tasks.ClassificationTask
  init_args:
    network:
      class_path: railzoo.models.BMHAC
      init_args:
        filters: 4
        hidden: 8
        delta: 0.5
        frames: 3
    loss:
      class_path: railzoo.losses.NameAndCondition
    metrics:
      class_path: railzoo.metrics.DetectionScore
      init_args:
        rule: iou
        level: 0.5
    optimizer:
      class_path: timm.optim.Muon
      init_args:
        lr: 0.003
        weight_decay: 0.1
        momentum: 0.95
        nesterov: false
        ns_steps: 5
        ns_coefficients: quintic
        eps: 1.0e-08
        safety_factor: 1.0
        adjust_lr_fn: match_rms_adamw
        conv_mode: flatten
        normalize_spatial: true
        adamw_lr: null
        fallback_lr_scale: 1.0
        betas:
        - 0.9
        - 0.999
        algo: muon
        scale_eps: false
        capturable: false
        verbose: false
    scheduler:
      class_path: railzoo.tasks.BudgetCosine
      init_args:
        warmup: 0.03
        floor: 0.01
    start_from: null
    bf16: false
    fault_rate: 0.03
data:
  class_path: railzoo.data.parts.TripletData
  init_args:
    root: /data/trains
    width: 160
    crop:
    - 256
    - 160
    batch_size: 2
    epoch_images: 3000
    augment: null
    group: null
    split_seed: 0
    validate_on: null
    train_frames: null
    frame_noise: 0.0
    input_noise: 0.0
    workers: null
default_epochs: 6
max_images: null
extends: null
segmenter:
  source: bogie/fast-segmenter
  share: 0.7
  options:
    model.network.backbone.widths:
    - 4
    - 8
    - 8
    model.network.backbone.depths:
    - 0
    - 0
    - 0
    model.network.neck.width: 8
    model.bf16: false
    data.width: 160
    data.batch_size: 2
    data.crop:
    - 96
    - 64
wandb: false
