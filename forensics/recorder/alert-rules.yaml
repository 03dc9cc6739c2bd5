groups:
  # A labelled counter is born at 1, which increase() cannot see, so these go by a timestamp.
  - name: forensics-teams
    rules:
      - alert: ForensicsEditUndone
        expr: time() - forensics_last_finding_timestamp_seconds{type=~"revert|overwrite"} < 600
        labels:
          severity: warning
        annotations:
          summary: An edit was undone ({{ $labels.mechanism }}).
          description: Run `forensics explain` on the recording for the field, and how to make it hold.
      - alert: ForensicsNeverSettles
        expr: time() - forensics_last_finding_timestamp_seconds{type=~"fight|sync-loop"} < 3600
        labels:
          severity: warning
        annotations:
          summary: An object does not settle ({{ $labels.type }}).
          description: It is reported once, and may go on after this alert ends. Run `forensics explain`.
      - alert: ForensicsApplicationDeleted
        expr: time() - forensics_last_finding_timestamp_seconds{type="deletion"} < 600
        labels:
          severity: warning
        annotations:
          summary: A controller deleted {{ $labels.application }} ({{ $labels.mechanism }}).
          description: Run `forensics explain` on the recording for the cause, and what went with it.
      - alert: ForensicsPauseForgotten
        expr: >-
          forensics_pause_age_seconds{provenance="added"} > 86400
          unless forensics_pause_until_timestamp_seconds
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }}/{{ $labels.name }} has been paused for over a day."
          description: Run `forensics pauses` for who paused it, and what lifting it would wipe.
      - alert: ForensicsPauseOverdue
        expr: time() > forensics_pause_until_timestamp_seconds
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }}/{{ $labels.name }} is paused for longer than was meant."
          description: Run `forensics pauses` for who paused it, and what lifting it would wipe.
  - name: forensics-platform
    rules:
      # increase() extrapolates, so that two deletions come to a little more than 2.
      - alert: ForensicsMassDeletion
        expr: increase(forensics_deletions_total[10m]) > 2.5
        labels:
          severity: critical
        annotations:
          summary: Controllers deleted three or more Applications in ten minutes.
          description: Run `forensics explain` on the recording for the cause, and what went with them.
      - alert: ForensicsRecorderDown
        expr: absent(forensics_kinds) or forensics_kinds == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Nothing is being recorded.
          description: The recorder is not running, is not scraped, or can read no kind. See its log.
      - alert: ForensicsRecorderBehind
        expr: forensics_lag_seconds > 60
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The recorder is over a minute behind.
          description: Its log says what it cannot reach. Otherwise, check its disk and its CPU.
      - alert: ForensicsPausesUnchecked
        expr: >-
          time() - forensics_pauses_checked_timestamp_seconds > 3600
          or forensics_pauses_unread_objects > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Alerts about pauses may be missing.
          description: Run `forensics pauses --from` on the recording for the cause.
