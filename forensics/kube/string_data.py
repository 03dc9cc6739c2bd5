"""What the API server makes of a Secret's `stringData`."""

import base64

from forensics.kube.tokens import token_key
from forensics.kube.values import Object, mapping


def with_string_data(obj: Object) -> Object:
    """It goes into `data`, and stays beside it. A token is the same for both."""
    if not isinstance(plain := obj.get("stringData"), dict):
        return obj
    encoded = {
        key: value
        if token_key(value) or not isinstance(value, str)
        else base64.b64encode(value.encode()).decode()
        for key, value in plain.items()
    }
    return obj | {"data": mapping(obj, "data") | encoded}
