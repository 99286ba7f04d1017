! git grep -n -E '^(<<<<<<<|>>>>>>>) [0-9a-f]{40}' HEAD --{% for path in paths %} ":(top,literal){{ path }}"{% endfor %}
