import{a as E,b as L}from"./chunk-VHQACWU6.js";import{A,a as h,b as I,c as a,e as d,f as T,g as u,h as v,p as P,q as C,r as b,s as k,t as S,y as D}from"./chunk-YCT3SGTM.js";var M={ATTRIBUTE:1,CHILD:2,PROPERTY:3,BOOLEAN_ATTRIBUTE:4,EVENT:5,ELEMENT:6},$=t=>(...i)=>({_$litDirective$:t,values:i}),f=class{constructor(i){}get _$AU(){return this._$AM._$AU}_$AT(i,e,s){this._$Ct=i,this._$AM=e,this._$Ci=s}_$AS(i,e){return this.update(i,e)}update(i,e){return this.render(...e)}};var{I:G}=T,R=t=>t;var q=t=>t.strings===void 0,N=()=>document.createComment(""),se=(t,i,e)=>{let s=t._$AA.parentNode,r=i===void 0?t._$AB:i._$AA;if(e===void 0){let o=s.insertBefore(N(),r),n=s.insertBefore(N(),r);e=new G(o,n,t,t.options)}else{let o=e._$AB.nextSibling,n=e._$AM,p=n!==t;if(p){let c;e._$AQ?.(t),e._$AM=t,e._$AP!==void 0&&(c=t._$AU)!==n._$AU&&e._$AP(c)}if(o!==r||p){let c=e._$AA;for(;c!==o;){let z=R(c).nextSibling;R(s).insertBefore(c,r),c=z}}}return e},re=(t,i,e=t)=>(t._$AI(i,e),t),j={},V=(t,i=j)=>t._$AH=i,oe=t=>t._$AH,ne=t=>{t._$AR(),t._$AA.remove()};var H=$(class extends f{constructor(){super(...arguments),this.key=d}render(t,i){return this.key=t,i}update(t,[i,e]){return i!==this.key&&(V(t),this.key=i),e}});var g=(t,i)=>{let e=t._$AN;if(e===void 0)return!1;for(let s of e)s._$AO?.(i,!1),g(s,i);return!0},y=t=>{let i,e;do{if((i=t._$AM)===void 0)break;e=i._$AN,e.delete(t),t=i}while(e?.size===0)},U=t=>{for(let i;i=t._$AM;t=i){let e=i._$AN;if(e===void 0)i._$AN=e=new Set;else if(e.has(t))break;e.add(t),F(i)}};function Q(t){this._$AN!==void 0?(y(this),this._$AM=t,U(this)):this._$AM=t}function Y(t,i=!1,e=0){let s=this._$AH,r=this._$AN;if(r!==void 0&&r.size!==0)if(i)if(Array.isArray(s))for(let o=e;o<s.length;o++)g(s[o],!1),y(s[o]);else s!=null&&(g(s,!1),y(s));else g(this,t)}var F=t=>{t.type==M.CHILD&&(t._$AP??=Y,t._$AQ??=Q)},_=class extends f{constructor(){super(...arguments),this._$AN=void 0}_$AT(i,e,s){super._$AT(i,e,s),U(this),this.isConnected=i._$AU}_$AO(i,e=!0){i!==this.isConnected&&(this.isConnected=i,i?this.reconnected?.():this.disconnected?.()),e&&(g(this,i),y(this))}setValue(i){if(q(this._$Ct))this._$Ct._$AI(i,this);else{let e=[...this._$Ct._$AH];e[this._$Ci]=i,this._$Ct._$AI(e,this,0)}}disconnected(){}reconnected(){}};var B=2e4,J=A(t=>`Show all (${t} characters)`,t=>`显示全部（${t} 个字符）`),w=class extends _{#e;render(i,e,s){let r=i.length>B&&i!==this.#e,n=a`<button class="button" @click=${()=>{this.#e=i,this.setValue(this.render(i,e,s))}}>${J(s)(i.length.toLocaleString())}</button>`;return a`<pre tabindex="0">${e(r?i.slice(0,B):i)}</pre>${r?n:d}`}},O=$(w);var m=t=>"InputId"in t?t.InputId:t.ApprovalId,W=700,x=A({title:t=>`Allow “${t}”?`,model:"Asked by the model",view:"Asked by the app",user:"Asked by you",api:"Asked through the API",destructive:"This tool can change or delete data.",unlabelled:"This tool does not say whether it changes data.",rule:"Your operator requires approval for this tool.",secondPerson:"Waiting for a second person to approve.",asks:t=>`${t} needs something from you`,more:t=>`${t} more waiting`,approve:"Approve",always:"Always allow",deny:"Deny"},{title:t=>`允许“${t}”吗？`,model:"由模型发起",view:"由应用发起",user:"由你发起",api:"通过 API 发起",destructive:"此工具可能修改或删除数据。",unlabelled:"此工具未说明是否会修改数据。",rule:"管理员要求此工具须经批准。",secondPerson:"正在等待另一位审批人批准。",asks:t=>`${t} 需要你的操作`,more:t=>`另有 ${t} 项待处理`,approve:"批准",always:"始终允许",deny:"拒绝"}),l=class extends P{constructor(){super(...arguments);this.conversationId="";this.skipViews=!1;this.locale="en";this.floating=!1;this.pending=[];this.armed=!1;this.error="";this.#e=new Set;this.#n=()=>{this.pending.length&&(this.renderRoot.querySelector(":popover-open")?.hidePopover(),this.#s(),this.requestUpdate())}}#e;#r;#o;#i;connectedCallback(){super.connectedCallback(),this.ownerDocument.addEventListener("casement-display-mode",this.#n,!0),this.hasUpdated&&this.#a()}disconnectedCallback(){super.disconnectedCallback(),this.ownerDocument.removeEventListener("casement-display-mode",this.#n,!0),this.#i?.()}willUpdate(e){(e.has("client")||e.has("conversationId"))&&(this.pending=[],this.#e.clear(),this.#a());let s=this.pending[0]&&m(this.pending[0]);s!==this.#r&&(this.#r=s,this.error="",this.#s())}updated(){this.floating&&this.renderRoot.querySelector("section")?.togglePopover(!0)}#n;#a(){this.#i?.(),this.#i=this.client?.listen(e=>{e.Type==="approval.requested"?this.#l(e.Approval):e.Type==="approval.resolved"?this.#t(e.ApprovalId):e.Type==="input.requested"?this.#l(e.Input):e.Type==="input.resolved"?this.#t(e.InputId):e.Type==="connection"&&e.State==="online"&&this.#h().catch(()=>{})})}async#h(){let{client:e,pending:s}=this;if(!e||!s.length)return;let r={ConversationId:this.conversationId},[{ApprovalList:o},{InputList:n}]=await Promise.all([e.call("DescribeApprovalList",r),e.call("DescribeInputList",r)]),p=[...o,...n].map(m);for(let c of s.map(m))p.includes(c)||this.#t(c)}#l(e){let{ConversationId:s,ThreadId:r,MessageId:o}=e,n=this.threadId?r===this.threadId||o&&o===this.messageId:!(this.skipViews&&r);if(s!==this.conversationId||!n||this.#e.has(m(e)))return;this.#e.add(m(e));let p="InputId"in e;(p?b(this,"casement-input",{input:e}):b(this,"casement-approval",{approval:e}))&&(p&&import("./question-D7RIB2PW.js"),this.pending=[...this.pending,e])}#t(e){this.pending=this.pending.filter(s=>m(s)!==e)}#s(){this.armed=!1,clearTimeout(this.#o),this.#o=setTimeout(()=>{this.armed=!0},W)}#p(){this.armed||this.#s()}async#d({ApprovalId:e},s,r){this.renderRoot.querySelector("section")?.focus({preventScroll:!0});try{await this.client?.call("ResolveApproval",{ApprovalId:e,Decision:s,Always:r}),this.#t(e)}catch(o){let n=o;n.code==="ResourceNotFound"?this.#t(e):this.error=n.message}}#c(e,s){let r=this.pending.length>1?` · ${x(this.locale).more(this.pending.length-1)}`:d;return a`<div class="head" role="alert">
${S(D)}
<div><strong id="title">${E(e)}</strong><div class="muted">${s}${r}</div></div>
</div>`}#u(e){let s=x(this.locale),r=(o,n,p)=>a`<button class="button ${n}" ?disabled=${!this.armed} @click=${()=>this.#d(e,"approve",p)}>${o}</button>`;return a`
${this.#c(s.title(e.Title),a`${s[e.Origin]} · <code>${e.PluginId} / ${e.ToolName}</code>`)}
<p>${s[e.Reason]} ${e.SecondPerson?a`<strong>${s.secondPerson}</strong>`:d}</p>
${O(e.Arguments,L,this.locale)}
${this.error?a`<p role="alert" class="error">${this.error}</p>`:d}
<footer>
<button class="button" @click=${()=>this.#d(e,"deny")}>${s.deny}</button>
${e.CanAlwaysAllow?r(s.always,"",!0):d}
${e.SecondPerson?d:r(s.approve,"primary")}
</footer>`}#m(e){return a`
${this.#c(x(this.locale).asks(e.PluginId),a`<code>${e.ToolName}</code>`)}
<casement-question .client=${this.client} .input=${e} .armed=${this.armed} .locale=${this.locale}></casement-question>`}render(){let[e]=this.pending;return e?a`
<section role="alertdialog" aria-labelledby="title" tabindex="-1" popover=${this.floating?"manual":d}
@pointerdown=${this.#p}>
${H(m(e),"InputId"in e?this.#m(e):this.#u(e))}
</section>`:d}static{this.styles=[k,I`:host{display:block}section{display:grid;grid-template-columns:minmax(0,1fr);gap:10px;margin:8px 0;padding:14px 16px;border:1px solid color-mix(in srgb,var(--warning) 55%,var(--border));border-radius:var(--radius);outline:none;background:var(--bg);color:var(--text);font-size:.93em;overflow-wrap:anywhere}[popover]{inset:auto 12px 16px;width:auto;max-width:560px;margin:0 auto;box-shadow:var(--shadow)}.head{display:flex;gap:10px}.head .icon{margin-top:2px;color:var(--warning);font-size:1.3em}#title{font-size:1.08em}p{margin:0}pre{max-height:min(180px,22vh);padding:8px 12px;overflow:auto;border-radius:8px;background:var(--surface)}casement-question{max-height:50vh;margin:-3px;padding:3px;overflow:auto}.error{color:var(--danger)}footer{display:flex;flex-wrap:wrap;align-items:center;justify-content:end;gap:8px}button{font-size:1em}button:disabled{pointer-events:none}`]}};h([u({attribute:!1})],l.prototype,"client",2),h([u({attribute:!1})],l.prototype,"conversationId",2),h([u({attribute:!1})],l.prototype,"threadId",2),h([u({attribute:!1})],l.prototype,"messageId",2),h([u({attribute:!1})],l.prototype,"skipViews",2),h([u({attribute:!1})],l.prototype,"locale",2),h([u({attribute:!1})],l.prototype,"floating",2),h([v()],l.prototype,"pending",2),h([v()],l.prototype,"armed",2),h([v()],l.prototype,"error",2);C("casement-approvals",l);export{q as a,se as b,re as c,V as d,oe as e,ne as f,M as g,$ as h,f as i,_ as j,H as k,O as l,W as m,x as n,l as o};
/*! Bundled license information:

lit-html/directive.js:
  (**
  * @license
  * Copyright 2017 Google LLC
  * SPDX-License-Identifier: BSD-3-Clause
  *)

lit-html/directive-helpers.js:
  (**
   * @license
   * Copyright 2020 Google LLC
   * SPDX-License-Identifier: BSD-3-Clause
   *)

lit-html/directives/keyed.js:
  (**
   * @license
   * Copyright 2021 Google LLC
   * SPDX-License-Identifier: BSD-3-Clause
   *)

lit-html/async-directive.js:
  (**
   * @license
   * Copyright 2017 Google LLC
   * SPDX-License-Identifier: BSD-3-Clause
   *)
*/
