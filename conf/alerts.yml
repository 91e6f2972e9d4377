# Prometheus alert rules for narxd. Add this file to `rule_files`.
groups:
  - name: narxd
    rules:
      - alert: NarxdPlantAlarm
        expr: narxd_alarm == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.session }}: {{ $labels.fault }} on {{ $labels.channel }}"
          description: "narxctl status says how large and since when. narxctl accept ends it."

      # An alarm can begin and end between two scrapes.
      - alert: NarxdPlantAlarmPassed
        expr: increase(narxd_session_alarms_total[15m]) > 0 unless on (instance, session) narxd_alarm
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.session }} had an alarm that has ended"

      - alert: NarxdRigSilent
        expr: narxd_session_silent == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.session }} has stopped sending samples"

      - alert: NarxdModelInadequate
        expr: narxd_output_verdict == 2
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.session }}: the model of {{ $labels.output }} is inadequate"

      - alert: NarxdUnhealthy
        expr: narxd_healthy == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "narxd is not storing or serving every session"

      - alert: NarxdPortLosesSamples
        expr: increase(narxd_port_lost_samples_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A session refused a rig's samples; the log says why"
