<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
{% macro run(text, bold=false) %}
<w:r>{% if bold %}<w:rPr><w:b/></w:rPr>{% endif %}{% for line in text.split("\n") %}{% if not loop.first %}<w:br/>{% endif %}<w:t xml:space="preserve">{{ line }}</w:t>{% endfor %}</w:r>
{%- endmacro %}

{% macro paragraph(text, style, bold=false, keep_with_next=false, right=false) %}
<w:p><w:pPr><w:pStyle w:val="{{ style }}"/>{% if keep_with_next %}<w:keepNext/>{% endif %}{% if right %}<w:jc w:val="right"/>{% endif %}</w:pPr>{{ run(text, bold) }}</w:p>
{% endmacro %}

{# The number is a field, so Word can list and cross-reference the captions. #}
{% macro caption(part) %}
<w:p><w:pPr><w:pStyle w:val="Caption"/>{% if kind_of(part) == "Table" %}<w:keepNext/>{% endif %}</w:pPr>
{{ run(kind_of(part) ~ " ", bold=true) }}
<w:r><w:rPr><w:b/></w:rPr><w:fldChar w:fldCharType="begin"/></w:r><w:r><w:rPr><w:b/></w:rPr><w:instrText xml:space="preserve"> SEQ {{ kind_of(part) }} \* ARABIC </w:instrText></w:r><w:r><w:rPr><w:b/></w:rPr><w:fldChar w:fldCharType="separate"/></w:r>
{{ run(part.number, bold=true) }}<w:r><w:fldChar w:fldCharType="end"/></w:r>
{{ run(". " ~ part.title, bold=true) }}{% if part.note %}{{ run(" " ~ part.note) }}{% endif %}</w:p>
{% endmacro %}

{% macro table(panel) %}
{% set rows = panel[0][0].cells | length %}
<w:tbl>
<w:tblPr><w:tblStyle w:val="Results"/><w:tblW w:w="{{ panel | sum(attribute=1) }}" w:type="dxa"/><w:tblLayout w:type="fixed"/></w:tblPr>
<w:tblGrid>{% for _, width in panel %}<w:gridCol w:w="{{ width }}"/>{% endfor %}</w:tblGrid>
<w:tr><w:trPr><w:cantSplit/><w:tblHeader/></w:trPr>
{% for column, width in panel %}
<w:tc><w:tcPr><w:tcW w:w="{{ width }}" w:type="dxa"/><w:tcBorders><w:bottom w:val="single" w:sz="6" w:color="333333"/></w:tcBorders><w:vAlign w:val="bottom"/></w:tcPr>
{{ paragraph(column.heading, "Cell", bold=true, keep_with_next=true, right=not column.is_text) }}</w:tc>
{% endfor %}
</w:tr>
{% for row in range(rows) %}
{% set stays_on_one_page = rows <= 16 and not loop.last %}
<w:tr><w:trPr><w:cantSplit/></w:trPr>
{% for column, width in panel %}
<w:tc><w:tcPr><w:tcW w:w="{{ width }}" w:type="dxa"/></w:tcPr>{{ paragraph(column.cells[row], "Cell", keep_with_next=stays_on_one_page, right=not column.is_text) }}</w:tc>
{% endfor %}
</w:tr>
{% endfor %}
</w:tbl>
{% endmacro %}

{% macro picture(figure) %}
{% set width, height = extent(figure) %}
<w:p><w:pPr><w:pStyle w:val="Figure"/></w:pPr><w:r><w:drawing><wp:inline>
<wp:extent cx="{{ width }}" cy="{{ height }}"/><wp:docPr id="{{ figure.number }}" name="{{ name_of(figure) }}" descr="{{ figure.title }}"/>
<a:graphic><a:graphicData uri="http://schemas.openxmlformats.org/drawingml/2006/picture"><pic:pic>
<pic:nvPicPr><pic:cNvPr id="{{ figure.number }}" name="{{ name_of(figure) }}"/><pic:cNvPicPr/></pic:nvPicPr>
<pic:blipFill><a:blip r:embed="figure{{ figure.number }}"/><a:stretch><a:fillRect/></a:stretch></pic:blipFill>
<pic:spPr><a:xfrm><a:off x="0" y="0"/><a:ext cx="{{ width }}" cy="{{ height }}"/></a:xfrm><a:prstGeom prst="rect"><a:avLst/></a:prstGeom></pic:spPr>
</pic:pic></a:graphicData></a:graphic>
</wp:inline></w:drawing></w:r></w:p>
{% endmacro %}

<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"
  xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"
  xmlns:wp="http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing"
  xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"
  xmlns:pic="http://schemas.openxmlformats.org/drawingml/2006/picture">
<w:body>
{{ paragraph(document.title, "Title") }}
{% for part in document.parts %}
{% set kind = kind_of(part) %}
{% if kind == "Section" %}
{{ paragraph(part.number ~ " " ~ part.title, "Heading" ~ part.level) }}
{% elif kind == "Paragraph" %}
{{ paragraph(part.text, "Small" if part.small else "Normal") }}
{% elif kind == "Bullets" %}
{% for item in part.items %}{{ paragraph(item, "ListBullet") }}{% endfor %}
{% elif kind == "Note" %}
{% if part.title %}{{ paragraph(part.title, part.kind | title, bold=true, keep_with_next=true) }}{% endif %}
{% for text in part.paragraphs %}{{ paragraph(text, part.kind | title) }}{% endfor %}
{% for item in part.items %}{{ paragraph(item, "ListBullet") }}{% endfor %}
{% elif kind == "Formula" %}
{{ paragraph(part.text, "Formula") }}
{% elif kind == "Figure" %}
{{ picture(part) }}{{ caption(part) }}
{% elif kind == "Table" %}
{{ caption(part) }}
{% for panel in panels(part) %}
{% if not loop.first %}{{ paragraph(name_of(part) ~ ", continued.", "Small", keep_with_next=true) }}{% endif %}
{{ table(panel) }}
{% endfor %}
{# The empty paragraph keeps the text that follows off the table's last rule. #}
{% for text in part.footnotes or [""] %}{{ paragraph(text, "Small") }}{% endfor %}
{% endif %}
{% endfor %}
<w:sectPr>
<w:footerReference w:type="default" r:id="footer"/>
<w:pgSz w:w="11906" w:h="16838"/><w:pgMar w:top="1134" w:right="1134" w:bottom="1134" w:left="1134" w:header="567" w:footer="567" w:gutter="0"/>
</w:sectPr>
</w:body>
</w:document>
