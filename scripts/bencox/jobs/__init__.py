"""What the workflow's jobs need around the library: reruns, resources, logs and tidying."""
