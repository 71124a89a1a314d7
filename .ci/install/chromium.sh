has chromium || from_debian chromium
