# Who is seen speaking, with how their lips move. The fusion compares that with the voice.

Speaking speaking
float32[] lips  # 8 numbers for each face in turn: 4 of shape and 4 of motion, 0 when not observable;
                # empty if the model gives none
