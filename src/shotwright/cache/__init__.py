"""What makes work cacheable: function ids, file digests, stored results and the cache directory."""
