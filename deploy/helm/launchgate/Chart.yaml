apiVersion: v2
name: launchgate
description: Tells a scheduler whether a CUDA kernel will launch on each GPU node
type: application
version: 0.2.0
appVersion: 0.2.0
