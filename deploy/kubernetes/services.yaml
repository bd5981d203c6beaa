# Gives each node a name.
apiVersion: v1
kind: Service
metadata:
  name: rainband-nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: rainband
  ports:
    - name: https
      port: 7250
---
# For commands and the console, which any ready node serves.
apiVersion: v1
kind: Service
metadata:
  name: rainband
spec:
  selector:
    app.kubernetes.io/name: rainband
  ports:
    - name: https
      port: 7250
