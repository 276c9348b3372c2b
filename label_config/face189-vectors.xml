<View style="display:flex; gap:16px; align-items:flex-start">
  <Style>
    .lsf-outliner-item__title, .lsf-labels-list { color: var(--color-neutral-content) !important; }
    .lsf-outliner-item__index { color: transparent !important; }
  </Style>
  <View style="flex:1; min-width:0">
    <Header value="$landloop_note" size="5" style="color:#c2410c; margin:0" />
    <Image name="image" value="$image" zoom="true" zoomControl="true" brightnessControl="true" contrastControl="true" rotateControl="false" />
  </View>
  <View style="width:190px; flex:none">
    <Choices name="verdict" toName="image" choice="single">
      <Choice value="reject" hotkey="1" />
      <Choice value="unusable" hotkey="2" />
    </Choices>
    <Choices name="occluded" toName="image" perRegion="true" choice="multiple">
      <Choice value="occluded" hotkey="o" />
    </Choices>
    <RectangleLabels name="landloop_hidden" toName="image" strokeWidth="2" opacity="0" canRotate="false">
      <Label value="hidden points" background="#b0b0b0" hotkey="4" />
    </RectangleLabels>
    <View style="max-height:55vh; overflow-y:auto">
      <VectorLabels name="jaw" toName="image" minPoints="19" maxPoints="19" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="jaw" background="#ff2677" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="right_iris" toName="image" minPoints="8" maxPoints="8" closable="true" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="right_iris" background="#38ff26" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="left_iris" toName="image" minPoints="8" maxPoints="8" closable="true" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="left_iris" background="#5426ff" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="right_eye" toName="image" minPoints="8" maxPoints="8" closable="true" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="right_eye" background="#ff9326" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="left_eye" toName="image" minPoints="8" maxPoints="8" closable="true" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="left_eye" background="#26ffd3" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="right_eye_crease" toName="image" minPoints="5" maxPoints="5" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="right_eye_crease" background="#ff26ec" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="left_eye_crease" toName="image" minPoints="5" maxPoints="5" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="left_eye_crease" background="#adff26" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="right_under_eye" toName="image" minPoints="3" maxPoints="3" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="right_under_eye" background="#266dff" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="left_under_eye" toName="image" minPoints="3" maxPoints="3" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="left_under_eye" background="#ff262e" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="right_nose_side" toName="image" minPoints="5" maxPoints="5" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="right_nose_side" background="#26ff5e" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="left_nose_side" toName="image" minPoints="5" maxPoints="5" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="left_nose_side" background="#9d26ff" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="nose_base" toName="image" minPoints="15" maxPoints="15" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="nose_base" background="#ffdc26" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="right_brow" toName="image" minPoints="8" maxPoints="8" closable="true" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="right_brow" background="#26e2ff" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="left_brow" toName="image" minPoints="8" maxPoints="8" closable="true" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="left_brow" background="#ff26a3" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="outer_lips" toName="image" minPoints="12" maxPoints="12" closable="true" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="outer_lips" background="#64ff26" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="inner_upper_lip" toName="image" minPoints="5" maxPoints="5" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="inner_upper_lip" background="#2826ff" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="inner_lower_lip" toName="image" minPoints="5" maxPoints="5" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="inner_lower_lip" background="#ff6726" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="right_ear" toName="image" minPoints="5" maxPoints="5" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="right_ear" background="#26ffa7" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="left_ear" toName="image" minPoints="5" maxPoints="5" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="left_ear" background="#e626ff" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="hairline" toName="image" minPoints="11" maxPoints="11" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="hairline" background="#d9ff26" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="head_and_neck" toName="image" minPoints="15" maxPoints="15" closable="true" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="head_and_neck" background="#269aff" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="right_smile_line" toName="image" minPoints="3" maxPoints="3" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="right_smile_line" background="#ff265a" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="left_smile_line" toName="image" minPoints="3" maxPoints="3" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="left_smile_line" background="#26ff32" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="right_cheekbone" toName="image" minPoints="3" maxPoints="3" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="right_cheekbone" background="#7126ff" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="left_cheekbone" toName="image" minPoints="3" maxPoints="3" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="left_cheekbone" background="#ffb026" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="right_philtrum" toName="image" minPoints="2" maxPoints="2" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="right_philtrum" background="#26ffef" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="left_philtrum" toName="image" minPoints="2" maxPoints="2" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="left_philtrum" background="#ff26cf" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="chin_cleft" toName="image" minPoints="2" maxPoints="2" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="chin_cleft" background="#90ff26" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="chin_crease" toName="image" minPoints="3" maxPoints="3" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="chin_crease" background="#2651ff" maxUsages="1" />
      </VectorLabels>
      <KeyPointLabels name="kp" toName="image" strokeWidth="1" opacity="0.9">
        <Label value="right_pupil" model_index="0" background="#80ff26" maxUsages="1" />
        <Label value="left_pupil" model_index="1" background="#80ff26" maxUsages="1" />
      </KeyPointLabels>
    </View>
  </View>
</View>
