# Prometheus with promtool, and Alertmanager.
has prometheus && has promtool && has prometheus-alertmanager || from_debian prometheus prometheus-alertmanager
