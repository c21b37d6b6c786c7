{{- $tcp := include "launchgate.tcp" . }}
{{- $group := int .Values.runAsGroup }}
{{- if eq $group (int .Values.socket.group) }}
{{- fail "socket.group must differ from runAsGroup, or callers could replace the socket" }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "launchgate.metadata" (list . dict) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "launchgate.selector" . | nindent 6 }}
  updateStrategy:
    type: RollingUpdate
    # No surge: a second daemon on a node would find the socket taken.
    rollingUpdate:
      maxUnavailable: {{ .Values.maxUnavailable }}
  template:
    metadata:
      labels:
        {{- include "launchgate.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- range $key := list "runtimeClassName" "priorityClassName" "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: {{ int .Values.runAsUser }}
        runAsGroup: {{ $group }}
        supplementalGroups: [{{ int .Values.socket.group }}]
        seccompProfile: {type: RuntimeDefault}
      {{- if .Values.prepareHostPaths }}
      initContainers:
        # The kubelet makes host folders root's, and fsGroup does not reach them. Their owner needs
        # no capability to give them to a group of its own. The sticky bit guards others' files.
        - name: prepare-host-paths
          {{- include "launchgate.container" . | nindent 10 }}
          command: [sh, -c, 'chgrp {{ $group }} "$@" && chmod 1775 "$@"', sh]
          args:
            - /run/launchgate
            {{- if .Values.nfd.enabled }}
            - /run/features.d
            {{- end }}
          env:
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {cpu: 500m, memory: 64Mi}
          securityContext:
            runAsNonRoot: false
            runAsUser: 0
            {{- include "launchgate.unprivileged" . | nindent 12 }}
          volumeMounts:
            - {name: socket, mountPath: /run/launchgate}
            {{- if .Values.nfd.enabled }}
            - {name: features, mountPath: /run/features.d}
            {{- end }}
      {{- end }}
      containers:
        - name: launchgated
          {{- include "launchgate.container" . | nindent 10 }}
          command: [launchgated]
          args:
            - --listen=unix:/run/launchgate/launchgate.sock
            - --socket-mode={{ .Values.socket.mode }}
            - --socket-group={{ int .Values.socket.group }}
            - --metrics-listen={{ .Values.bindAddress }}:{{ .Values.metrics.port }}
            - --contexts={{ .Values.contexts }}
            {{- if $tcp }}
            - --listen={{ .Values.bindAddress }}:{{ .Values.grpc.port }}
            {{- end }}
            {{- if .Values.grpc.insecure }}
            - --insecure
            {{- end }}
            {{- if .Values.tls.secretName }}
            - --tls-cert=/run/tls/tls.crt
            - --tls-key=/run/tls/tls.key
            {{- end }}
            {{- if .Values.tls.requireClientCert }}
            - --tls-client-ca=/run/tls/ca.crt
            {{- end }}
            {{- if .Values.nfd.enabled }}
            - --nfd-file=/run/features.d/launchgate
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            # Every GPU of the node, without taking one from the device plugin.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility"}
            - name: LAUNCHGATE_NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ .Values.metrics.port }}}
            {{- if $tcp }}
            - {name: grpc, containerPort: {{ .Values.grpc.port }}}
            {{- end }}
          startupProbe:
            {{- include "launchgate.probe" (list "--service=liveness") | nindent 12 }}
            periodSeconds: 2
            failureThreshold: 60
          # A drained or lost GPU makes the pod unready, and must not get it restarted.
          livenessProbe:
            {{- include "launchgate.probe" (list "--service=liveness") | nindent 12 }}
            periodSeconds: 30
          readinessProbe:
            {{- include "launchgate.probe" list | nindent 12 }}
            periodSeconds: 15
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- include "launchgate.unprivileged" . | nindent 12 }}
          volumeMounts:
            - {name: socket, mountPath: /run/launchgate}
            {{- if .Values.nfd.enabled }}
            - {name: features, mountPath: /run/features.d}
            {{- end }}
            {{- if .Values.tls.secretName }}
            - {name: tls, mountPath: /run/tls, readOnly: true}
            {{- end }}
      volumes:
        - name: socket
          hostPath: {path: {{ quote .Values.socket.hostPath }}, type: DirectoryOrCreate}
        {{- if .Values.nfd.enabled }}
        - name: features
          hostPath: {path: {{ quote .Values.nfd.hostPath }}, type: DirectoryOrCreate}
        {{- end }}
        {{- if .Values.tls.secretName }}
        - name: tls
          secret: {secretName: {{ quote .Values.tls.secretName }}}
        {{- end }}
