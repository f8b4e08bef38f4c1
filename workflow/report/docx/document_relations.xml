<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
{% for name in ["styles", "numbering", "settings", "footer"] %}
<Relationship Id="{{ name }}" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/{{ name }}" Target="{{ name }}.xml"/>
{% endfor %}
{% for figure in figures %}
<Relationship Id="figure{{ figure.number }}" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/image" Target="media/figure{{ figure.number }}.png"/>
{% endfor %}
</Relationships>
