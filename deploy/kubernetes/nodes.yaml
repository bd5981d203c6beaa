apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: rainband
spec:
  serviceName: rainband-nodes
  replicas: 3
  podManagementPolicy: Parallel
  # Lets the workers of one node settle elsewhere before an update takes the next.
  minReadySeconds: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: rainband
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rainband
    spec:
      # Submitted code runs in this pod.
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: rainband
      containers:
        - name: node
          image: rainband
          args:
            - node
            - --zookeeper=$(ZOOKEEPER)
            - --store=$(STORE)
            - --name=$(POD_NAME)
            - --advertise=$(POD_IP)
            - --listen=0.0.0.0:7250
            - --data=/var/lib/rainband
            - --credentials=/etc/rainband/credentials
          envFrom:
            - configMapRef:
                name: rainband
            - secretRef:
                name: rainband-store
                optional: true
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          # Workers also listen, on ports that the system chooses: allow all traffic among these pods.
          ports:
            - name: https
              containerPort: 7250
          livenessProbe:
            httpGet:
              path: /livez
              port: https
              scheme: HTTPS
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: https
              scheme: HTTPS
            periodSeconds: 5
            timeoutSeconds: 5
          # For the node and its workers together.
          resources:
            requests:
              cpu: "2"
              memory: 2Gi
            limits:
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /var/lib/rainband
            - name: temporary
              mountPath: /tmp
            - name: credentials
              mountPath: /etc/rainband/credentials
              readOnly: true
      volumes:
        # Logs and copies of code. All that must last is in ZooKeeper and the store.
        - name: data
          emptyDir: {}
        - name: temporary
          emptyDir: {}
        - name: credentials
          secret:
            secretName: rainband-credentials
            defaultMode: 0o440
