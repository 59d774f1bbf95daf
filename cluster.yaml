# A Ray cluster for ray-summ on AWS: a head, and CPU and GPU workers that come and go. See docs/scale.md.
# Fill in the five values marked CHANGE, and run the commands from this folder.
cluster_name: ray-summ
max_workers: 24
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  use_internal_ips: true  # reach it through a VPN or a bastion host
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # it drives the jobs, and does none of their work
    node_config:
      InstanceType: m7a.xlarge
      <<: &every_node
        ImageId: ami-CHANGE  # an Ubuntu image with NVIDIA's driver, such as AWS's Deep Learning Base AMI
        IamInstanceProfile: {Name: CHANGE}  # may use the bucket and launch instances
        NetworkInterfaces:
          - DeviceIndex: 0
            AssociatePublicIpAddress: false
            SubnetId: subnet-CHANGE  # a private one, with a NAT gateway
            # Your own group, which admits its members and SSH from your network. Ray's would admit SSH from anywhere.
            Groups: [sg-CHANGE]
        BlockDeviceMappings:
          - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 150}}
  cpu:
    min_workers: 0
    max_workers: 20
    resources: {CPU: 16}
    node_config:
      <<: *every_node
      InstanceType: m7a.4xlarge  # 4 GB a core, with VNNI and bfloat16
      InstanceMarketOptions: {MarketType: spot}
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    node_config:
      <<: *every_node
      InstanceType: g6e.2xlarge

file_mounts:
  ~/ray-summ: .
  ~/.ray/auth_token: ~/.ray/auth_token  # from `ray get-auth-token --generate`
rsync_exclude: ["**/.git", "**/.venv"]
rsync_filter: [.gitignore]

setup_commands:
  - sudo apt-get update -qq && sudo apt-get install -qq -y python3-venv
  - python3 -m venv ~/venv && ~/venv/bin/pip install --quiet ~/ray-summ boto3
  # The bucket is the shared storage: runs go there by default, and --output may name any path in it.
  - >-
    grep -q RAY_SUMM_HOME ~/.bashrc ||
    echo 'export PATH=~/venv/bin:$PATH RAY_SUMM_HOME=s3://CHANGE/runs RAY_USAGE_STATS_ENABLED=0' >> ~/.bashrc

head_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
