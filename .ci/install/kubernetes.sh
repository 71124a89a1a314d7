# An API server and its controllers. There is no kubelet, so no container runs.
has kube-apiserver && has kube-controller-manager ||
  from_conda_forge kubernetes-server=1.34 kube-apiserver kube-controller-manager
has etcd || from_conda_forge etcd etcd
