apiVersion: v2
name: nightdesk
description: The on-call supervisor for services and AI agents
type: application
version: 0.1.0
